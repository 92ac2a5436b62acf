"""Records and coordinates. All coordinates are 0-based and half-open."""
