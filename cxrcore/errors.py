class CxrError(Exception):
    """A problem that the user can fix. Its message names the cause and the fix in a line or two."""
