"""What a trained agent does, and why: functions that return data, and figures of that data."""
