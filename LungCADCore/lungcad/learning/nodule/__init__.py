"""The experiments of the nodule paper: Way et al., Medical Physics 2009;36:3086-3098, doi:10.1118/1.3140589.

As in that paper, to leave one *case* out is to leave out one patient, with all their nodules. A *feature space* is a
choice among the groups M (morphology), T (texture), G (gradient and radius) and D (demographics).
"""
