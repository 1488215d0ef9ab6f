"""DAgger (Ross et al., 2011): cloning in which a teacher labels the student's own states."""
