"""The pages that set the figures of a reproduction beside those of its paper."""
