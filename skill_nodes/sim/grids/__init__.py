"""Grid games built from text maps, whose symbolic models leave out something that matters."""
