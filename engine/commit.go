package engine

import (
	"slices"
	"time"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
)

// Commit takes a plan's room and records its parts, both or neither: the other parts follow a choice of clusters as soon as the ledger has it.
// The outcome says whether the plan may be carried out. The plan is nil if the template has none. The ticket is from before its state was read.
func Commit(ledger *application.Ledger, account *room.Account, template model.Ref, plan *Plan, ticket application.Ticket, now time.Time) application.Outcome {
	if plan == nil {
		plan = &Plan{Report: application.Report{Stopped: true}, Room: room.Claim{Stopped: true}}
	}
	var outcome application.Outcome
	answer := account.Grant(template, plan.Room, now, func() room.Consent {
		outcome = ledger.Record(template, plan.Report, ticket, now)
		apps := slices.Clone(outcome.Stirred)
		for _, m := range plan.Report.Members {
			apps = append(apps, m.Application)
		}
		return room.Consent{Refused: outcome.Retry, Provisional: outcome.Wait, Planned: slices.DeleteFunc(apps, ledger.HasPending)}
	})
	switch answer {
	case room.Overtaken:
		return application.Outcome{Retry: true}
	case room.Deferred:
		return application.Outcome{Wait: true}
	}
	return outcome
}
