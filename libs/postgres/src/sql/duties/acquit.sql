-- Its strikes stand. Should its node still die, its next trial lasts longer.
UPDATE a2a.tasks SET losses = 1 WHERE id = $1 AND lease = $2 AND losses >= 2
