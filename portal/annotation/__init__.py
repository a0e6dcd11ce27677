"""The reading room: reading studies, blind reads, consensus and adjudication."""
