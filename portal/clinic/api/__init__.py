"""What a clinic calls with its key."""
