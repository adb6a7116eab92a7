package state

import (
	"fmt"
	"slices"
	"strconv"
)

// removedFolder is where a task's folder is moved first, so that a crash leaves all of a task or none.
const removedFolder = "removed"

// Tasks returns the tasks that have anything in the folder, in ascending order.
func (db *DB) Tasks() (ids []int, err error) {
	names, err := db.fs.List(db.tasksDir)
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, db.describe(err)
}

// Remove deletes the state of one of those. Nobody may open it meanwhile.
func (db *DB) Remove(id int) error {
	db.mu.Lock()
	open := db.stores[id] != nil
	db.mu.Unlock()
	if open {
		return db.describe(fmt.Errorf("task %d is open", id))
	}
	return db.describe(db.removeTask(id))
}

func (db *DB) removeTask(id int) error {
	removed := db.fs.PathJoin(db.tasksDir, removedFolder)
	if err := db.fs.RemoveAll(removed); err != nil {
		return err
	}
	if err := db.fs.Rename(db.taskDir(id), removed); err != nil {
		return err
	}
	if err := db.syncDir(db.tasksDir); err != nil {
		return err
	}
	return db.fs.RemoveAll(removed)
}
