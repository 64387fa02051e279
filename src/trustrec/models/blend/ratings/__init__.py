"""The rating side of blend."""
