"""The list side of blend.

Features and gates are fitted on liked ratings alone, and no signal counts any other. A gate can
only rise with the signals that follow live ratings. So a bad rating acts only through `penalties`.
"""
