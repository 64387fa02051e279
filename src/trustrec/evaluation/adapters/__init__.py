"""One interface over whatever takes part in a comparison: models, classes and finished results."""
