"""Reading the YAML files that users write, with errors that give the line."""
