"""What the methods share. It works on indices, and knows no particular method."""
