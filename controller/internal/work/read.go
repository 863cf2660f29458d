package work

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/member"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// prepare starts the state afresh, with all but the copy. It fails only with member.ErrNotProbed.
func (p *pass) prepare(w *workapi.Work, cluster *engine.Cluster) error {
	p.state, p.copies = engine.WorkState{Work: w, Cluster: cluster, Now: time.Now()}, nil
	manifest, err := engine.Manifest(w)
	if err != nil {
		return nil
	}
	p.state.Manifest = manifest
	if cluster == nil {
		return nil
	}
	connection, err := p.members.Get(p.cluster)
	if errors.Is(err, member.ErrNotProbed) {
		return err
	} else if err != nil {
		p.state.Problem = &engine.Problem{Reason: engine.ReasonUnreachable, Message: "the cluster is not ready"}
		return nil
	}
	leaving := w.DeletionTimestamp != nil
	p.copies, err = p.watches.copies(connection, manifest.GroupVersionKind(), leaving, p.copyChanged)
	if err == nil {
		p.state.Resource = p.copies.resource.Plural
	} else if !leaving || !meta.IsNoMatchError(err) { // Without the kind there is no copy to remove.
		p.failed(err)
	}
	return nil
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
		kind := p.state.Manifest.GetAPIVersion() + " " + p.state.Manifest.GetKind()
		p.state.Problem = &engine.Problem{Reason: engine.ReasonNotServed, Message: "the member does not serve " + kind}
	case passing(err):
		p.members.Recheck(p.cluster)
		p.transient = engine.Redact(engine.RefOf(p.state.Manifest), err)
		p.state.Problem = &engine.Problem{Reason: engine.ReasonUnreachable, Message: "a request to the member failed, and is being tried again"}
	default:
		p.state = p.state.Refused(err)
	}
}

// passing reports whether an error is about the way to the member rather than about the object.
func passing(err error) bool {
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
	w, cluster := &workapi.Work{}, &clusterapi.Cluster{}
	if exists, err := p.hub.Live.Find(ctx, p.state.Work.Namespace, p.state.Work.Name, w); !exists {
		return false, err
	}
	joined, err := p.hub.Live.Find(ctx, "", p.cluster, cluster)
	if err != nil {
		return false, err
	}
	if p.engine, err = p.rules.Live(ctx); err != nil {
		return false, err
	}
	var prepared *engine.Cluster
	if joined {
		prepared = engine.NewCluster(cluster)
	}
	if err := p.prepare(w, prepared); err != nil {
		return false, err
	}
	p.live = true
	if p.copies != nil {
		p.observe(p.copies.get(ctx, p.state.Manifest))
	}
	return true, nil
}
