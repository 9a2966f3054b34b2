"""The strategies of the two papers, as printed. Their answers are checked, and never improved."""
