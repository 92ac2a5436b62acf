"""`plot`: the data of each figure, from a study or a result, and the commands that draw them."""
