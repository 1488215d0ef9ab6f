"""What programs call to run, train and compare. The commands are a thin layer over it."""
