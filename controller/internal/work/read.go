package work

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// prepare starts the state afresh, with all but the copy. It fails only if the Work is to be left alone.
func (p *pass) prepare(ctx context.Context, w *workapi.Work, cluster *model.Cluster) error {
	// Whose turn it is depends on the status that the hub has, not on one that waits here.
	var unreachable error
	if cluster != nil {
		p.connection, unreachable = p.connect(ctx, w, cluster)
	} else if p.InMember {
		unreachable = errElsewhere
	}
	if errors.Is(unreachable, errElsewhere) {
		p.unwritten.forget(w.Name) // It would be older than what the other side writes.
	}
	w = p.withPending(w)
	p.state = apply.WorkState{Work: w, Cluster: cluster, Now: time.Now()}
	p.copies = nil
	if errors.Is(unreachable, errEnds) {
		p.state.Cluster = nil
		cluster = nil // as for a Work whose Cluster has gone
	} else if unreachable != nil && !errors.As(unreachable, new(*members.Fault)) {
		return unreachable
	}
	manifest, err := model.Manifest(w)
	if err != nil {
		return nil
	}
	p.state.Manifest = manifest
	if cluster == nil {
		return nil
	}
	if unreachable != nil {
		p.state.Problem = &model.Problem{Reason: model.ReasonUnreachable, Message: model.ClusterNotReady}
		if errors.Is(unreachable, members.Overloaded) {
			p.state.Problem.Message = unreachable.Error()
		}
		return nil
	}
	leaving := w.DeletionTimestamp != nil
	p.copies, err = p.watches.copies(ctx, p.connection, manifest.GroupVersionKind(), leaving, p.copyChanged)
	if err == nil {
		p.state.Resource = p.copies.resource.Plural
		kind, _ := p.connection.API.Kind(p.copies.resource.GroupKind()) // It has just been found.
		p.state.ExpectsStatus = kind.HasStatus
	} else if !leaving || !meta.IsNoMatchError(err) { // Without the kind there is no copy to remove.
		p.failed(err)
	}
	return nil
}

// withPending returns the Work as if the hub had taken its last status.
func (p *pass) withPending(w *workapi.Work) *workapi.Work {
	last := p.unwritten.get(w.Name)
	p.pending = last != nil && last.UID == w.UID
	if p.pending {
		w = new(*w)
		w.Status = last.Status
	}
	return w
}

func (p *pass) observe(object *unstructured.Unstructured, err error) {
	p.state.Copy = object
	if err != nil {
		p.failed(err)
	}
}

// failed puts a member's error into the state, in words that stay the same while it lasts.
func (p *pass) failed(err error) {
	switch {
	case meta.IsNoMatchError(err), errors.Is(err, kube.ErrNotServed):
		kind, _ := p.connection.API.Kind(model.RefOf(p.state.Manifest).GroupKind()) // Without it, there is no version to name.
		p.state = p.state.NotServed(kind.Versions)
	case isTransient(err):
		p.connection.Recheck()
		p.transient = model.Redact(model.RefOf(p.state.Manifest), err)
		p.state.Problem = &model.Problem{Reason: model.ReasonUnreachable, Message: "a request to the member failed, and is being tried again"}
	default:
		p.state = p.state.Refused(err)
		p.outage = apierrors.ReasonForError(err) == metav1.StatusReasonInternalError
	}
}

// isTransient reports whether an error is about the way to the member rather than about the object.
func isTransient(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return true
	}
	code := status.ErrStatus.Code
	return code == http.StatusUnauthorized || code == http.StatusConflict || code == http.StatusTooManyRequests ||
		code > http.StatusInternalServerError
}

// readLive reads the whole state past the caches, and reports whether there is still a Work to go on with.
func (p *pass) readLive(ctx context.Context) (bool, error) {
	onHub, done := p.toHub(ctx)
	defer done()
	w, err := p.Hub.Live.Work(onHub, p.state.Work.Namespace, p.state.Work.Name)
	if w == nil {
		return false, err
	}
	cluster := &clusterapi.Cluster{}
	joined, err := p.Hub.Live.Find(onHub, "", p.cluster, cluster)
	if err != nil {
		return false, err
	}
	current, err := p.Rules.Live(onHub)
	if err != nil {
		return false, err
	}
	p.engine = current
	var prepared *model.Cluster
	if joined {
		prepared = model.NewCluster(cluster)
	}
	if err := p.prepare(ctx, w, prepared); errors.Is(err, errElsewhere) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	p.state.Swept, err = p.swept(onHub, w)
	if err != nil {
		return false, err
	}
	p.live = true
	if p.copies != nil {
		p.observe(p.copies.get(ctx, p.state.Manifest))
	}
	return true, nil
}

// swept reports whether a Work that was written by hand is going with its namespace or its CRD. Any other says itself what it means.
func (l *loop) swept(ctx context.Context, w *workapi.Work) (bool, error) {
	if _, bound := model.WorkSubject(w); bound || w.DeletionTimestamp == nil {
		return false, nil
	}
	return l.sweeping(ctx, w)
}

func (l *loop) sweeping(ctx context.Context, w *workapi.Work) (bool, error) {
	if swept, err := l.Hub.Live.Terminating(ctx, model.NamespaceRef(w.Namespace)); swept || err != nil {
		return swept, err
	}
	return l.Hub.Live.Terminating(ctx, model.Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "works." + workapi.GroupVersion.Group})
}
