"""Row edits, training objectives, and their verification by retraining."""
