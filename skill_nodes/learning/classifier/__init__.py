"""A learned judge: a success classifier, from episodes that have a verdict."""
