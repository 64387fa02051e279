"""Methods that carry trust along paths and walks."""
