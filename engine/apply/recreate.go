package apply

import (
	"slices"
	"strings"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// create sends a copy that the member lacks, unless it has had one and the rules leave it at that.
func (p *step) create() {
	answer := model.Answer(p.state.Work)
	hadIt := answer != nil && slices.Contains([]string{model.ReasonSuccess, model.ReasonContested, model.ReasonTerminating}, answer.Reason)
	hadCopy := p.record.UID != "" || record.OfWork(p.state.Work).Finished
	if hadCopy {
		again := p.recreates(hadIt)
		if !again {
			return
		}
	}
	count, at := p.initialCount()
	if at != nil && !p.plain() {
		p.sendApply(p.signed(tree.With(p.manifest, at, int64(count))))
		return
	}
	p.send(encodeStringData(p.ev.Ref, p.manifest))
	p.plan.Repairs = p.record.UID != "" && hadIt
}

// recreates asks the rules about a copy that has gone. With a no, it reports how the copy ended.
func (p *step) recreates(hadManifest bool) bool {
	last, _ := record.Reported(p.state.Work)
	deleted := p.state.Deleted
	if deleted != nil && p.record.IsFor(deleted) {
		last.Status, _ = deleted.Object["status"].(map[string]any)
	} else {
		deleted = nil
	}
	// A copy that is known to have finished is reported alike before and after a restart.
	end := ending{status: last.Status, seen: true, finished: record.OfWork(p.state.Work).Finished}
	verdict := p.ev.Decide(rules.Recreate, end.variables(p.state.Cluster))
	endIsKnown := deleted != nil || !verdict.Yes()
	if !endIsKnown {
		end.seen = false
		verdict = p.ev.Decide(rules.Recreate, end.variables(p.state.Cluster))
	}
	p.plan.verdicts = model.Decided(rules.Recreate, verdict)
	if verdict.Yes() {
		return true
	}
	why := "no recreate rule allows it"
	if verdict.Denied != nil {
		why = strings.Join(verdict.Denied, ", ")
	}
	p.state.Copy = deleted
	p.success = "the copy was deleted in the member, and is not recreated (" + why + ")"
	retained := eval.Locations(Retained(p.ev, p.manifest, p.manifest, p.state.Cluster)) // The receipt leaves them out.
	if endIsKnown && (hadManifest || p.record.Sent == tree.Hash(fieldpath.Remove(p.manifest, retained...))) {
		p.report(nil)
	} else {
		p.report(&model.Problem{Reason: model.ReasonNotRecreated, Message: p.success + "; delete the template and create it again for a new one"})
	}
	return false
}

// ending is what is known of how a copy ended.
type ending struct {
	status         map[string]any
	seen, finished bool
}

func (e ending) variables(cluster *model.Cluster) eval.Variables {
	return eval.Variables{"lastStatus": e.status, "deletionSeen": e.seen, "finished": e.finished, "cluster": model.ClusterView(cluster)}
}

// HasFinished reports whether it is for its status that the rules would not recreate a copy. A rule that fails says no.
func HasFinished(ev *eval.Evaluator, cluster *model.Cluster, status map[string]any) bool {
	own := ev.With(ev.Object)
	recreated := func(status map[string]any) bool {
		return own.Try(rules.Recreate, ending{status: status, seen: true}.variables(cluster)).Yes()
	}
	return !recreated(status) && recreated(nil) && own.Err() == nil
}
