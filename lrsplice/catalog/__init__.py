"""Commands that ask about a catalog of isoforms: `compare`, `validate` and `project`."""
