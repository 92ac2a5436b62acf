"""Our own outputs, opened: discovery folders, validations, studies and results."""
