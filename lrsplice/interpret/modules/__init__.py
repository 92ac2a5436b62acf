"""`modules`: typed splicing modules, and those that are coupled on long reads."""
