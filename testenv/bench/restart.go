package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

// benchRestart times tarn from SIGKILL, right after a load, to the answer of a key look-up.
func benchRestart(ctx context.Context, o *options) ([]measurement, error) {
	if len(o.chosen(tarnDB)) == 0 {
		return nil, nil
	}
	db, err := startTarn(ctx)
	if err != nil {
		return nil, err
	}
	defer db.close()
	log.Printf("restart: loading %s rows", count(o.restartRows))
	if err := loadAccounts(ctx, db, o.restartRows); err != nil {
		return nil, err
	}
	begin := time.Now()
	if err := db.restart(ctx); err != nil {
		return nil, err
	}
	if err := checkAccount(ctx, db, o.restartRows/2+1); err != nil {
		return nil, err
	}
	elapsed := own("SIGKILL to first answer at "+count(o.restartRows)+" rows, s", time.Since(begin).Seconds(), 5)
	rows, err := db.query(ctx, "SELECT count(*), sum(id) FROM accounts")
	if err != nil {
		return nil, err
	}
	n := o.restartRows
	return []measurement{elapsed}, rows.compare(result{csv: fmt.Appendf(nil, "%d,%d\n", n, n*(n+1)/2)})
}
