"""Wave sources: each estimates its wave's size, and builds its initial fluid and moving solids."""
