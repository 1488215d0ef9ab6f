# Why a goal could not be carried out. A skill that merely fails reports no error.
uint8 NONE=0
uint8 FAULT=1
uint8 BAD_INPUT=2
uint8 DIVERGENCE=3  # The simulation diverged. A reset mends it.

uint8 code
string text
