"""The rules of reading. Rows are locked in the order worklist, case, item, membership."""
