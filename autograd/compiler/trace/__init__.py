"""Running a function once to learn what it computes, and knowing for how long that stays true."""
