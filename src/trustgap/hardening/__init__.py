"""Red team in the loop: attack a guard, train its classifier on what got through, and score it on fresh attacks."""
