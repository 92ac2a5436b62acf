"""The methods of `test`, each of which runs a model of `stats` on a study."""
