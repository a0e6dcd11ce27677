"""The radiograph viewer: its pixel format, its ES modules and a read-only embed."""
