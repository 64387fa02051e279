"""Methods that weigh people by how alike their ratings are."""
