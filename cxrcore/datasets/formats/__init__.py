"""Label formats. Each turns label files into rows, and opens no image."""
