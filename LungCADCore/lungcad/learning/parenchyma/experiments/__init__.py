"""The experiments of the HRCT paper: Kim et al., Journal of Digital Imaging 2009;22:136-148.

A *region* is one labelled square of lung, the paper's region of interest. The paper's doi is 10.1007/s10278-008-9147-7.
"""
