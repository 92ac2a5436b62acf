"""`view`: the server, routes and pages of the viewer."""
