"""`plot`: one module for each figure, with its data and its drawing."""
