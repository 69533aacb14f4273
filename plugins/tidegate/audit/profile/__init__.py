"""What a table holds, and a draft of the spec that would guard it."""

from tidegate.audit.profile.table import Profile, profile_of

__all__ = ["Profile", "profile_of"]
