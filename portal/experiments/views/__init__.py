"""Every page shows labels or results, so each needs `Need.VIEW`, even a manager's."""
