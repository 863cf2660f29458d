package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// AgentOptions put a member into pull mode.
type AgentOptions struct {
	// Image has the tenure binary as its entry point.
	Image string
	// KeepImage prefers that of an agent which is there.
	KeepImage bool
	// HubEndpoint is the hub's URL as the member's pods see it. If empty, it is the one in use here.
	HubEndpoint string
	// Export, if not nil, gets what to apply in the member, which is then not contacted.
	Export io.Writer
}

// inMember is all that an agent has in its member.
func inMember(v values, hubID string) []*unstructured.Unstructured {
	v.Hosted, v.Account = true, v.Name()
	objects := slices.Concat(render(v, "member.yaml"), basics(v), render(v, "controller.yaml"))
	objects[0].SetAnnotations(map[string]string{hubAnnotation: hubID})
	return objects
}

// isOwnAgent reports whether a member has an agent under a cluster's name, and whether it is this hub's.
// A hub that was restored has another id, and knows its agent by the Cluster's mode.
func (h *Hub) isOwnAgent(ctx context.Context, member *Cluster, name string, joined *clusterapi.Cluster) (found, own bool, err error) {
	account := &corev1.ServiceAccount{ObjectMeta: Named(agent.Name(name))}
	found, err = member.Find(ctx, account)
	if !found {
		return false, false, err
	}
	hubID, err := h.API.id(ctx)
	return true, account.Annotations[hubAnnotation] == hubID || joined != nil && joined.Spec.SyncMode == clusterapi.Pull, err
}

// asDeployed fits the values to the member, and to an agent that is there. It returns that one's Secret.
func (h *Hub) asDeployed(ctx context.Context, v *values, member *Cluster, j joinRequest, joined *clusterapi.Cluster) (*corev1.Secret, error) {
	release, err := member.releaseFor(ctx, firstSupported, "Tenure's agent")
	if err != nil {
		return nil, err
	}
	*v = v.runningOn(release)
	if found, own, err := h.isOwnAgent(ctx, member, j.name, joined); !found || err != nil {
		return &corev1.Secret{}, err
	} else if !own {
		return nil, fmt.Errorf("member: its agent %s serves another hub; join under another name, or unjoin it there", v.Name())
	}
	stored, pods := &corev1.Secret{ObjectMeta: Named(v.Name() + "-hub")}, &appsv1.Deployment{ObjectMeta: Named(v.Name())}
	_, secretErr := member.Find(ctx, stored)
	running, err := member.Find(ctx, pods)
	if running && j.opts.Agent.KeepImage {
		v.Image = pods.Spec.Template.Spec.Containers[0].Image
	}
	err = errors.Join(secretErr, err)
	if err != nil || slices.Equal(stored.Data["kubeconfig"], v.Kubeconfig) {
		return stored, err
	}
	if was, is := serverIn(stored.Data["kubeconfig"]), serverIn(v.Kubeconfig); was != "" && was != is && j.opts.Agent.HubEndpoint == "" {
		return nil, fmt.Errorf("the agent reaches the hub at %q, not %q; say which with --hub-endpoint", was, is)
	}
	return stored, nil
}

func serverIn(kubeconfig []byte) string {
	if config, err := clientcmd.Load(kubeconfig); err == nil && config.Clusters["hub"] != nil {
		return config.Clusters["hub"].Server
	}
	return ""
}

// joinPull sets up an agent. A member in push mode stays so until that has reported. With member nil, it exports.
func (h *Hub) joinPull(ctx context.Context, member *Cluster, j joinRequest, joined *clusterapi.Cluster) (err error) {
	opts := j.opts.Agent
	v := values{Agent: j.name, Image: opts.Image}
	v.Kubeconfig, err = h.kubeconfig(opts.HubEndpoint)
	if err != nil {
		return err
	}
	if found, err := h.API.Find(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: agent.WorksBinding(j.name).RoleRef.Name}}); !found {
		return cmp.Or(err, errors.New("the hub has no role for agents; upgrade it with tenure install"))
	}
	stored := &corev1.Secret{}
	if member != nil {
		stored, err = h.asDeployed(ctx, &v, member, j, joined)
		if err != nil {
			return err
		}
	}
	issuer, err := h.API.issuerFor(ctx, v.Name(), storedFor(v.Kubeconfig, stored), j.access.Lifetimes)
	if err != nil {
		return err
	}
	if err := h.API.ApplyAll(ctx, render(v, "agent.yaml")); err != nil {
		return err
	}
	// The controller does this too, but only in pull mode. An agent must have read its Works before the mode changes.
	if err := h.API.Create(ctx, agent.WorksBinding(j.name)); client.IgnoreNotFound(client.IgnoreAlreadyExists(err)) != nil {
		return fmt.Errorf("hub: %w", err)
	}
	hubID, idErr := h.API.id(ctx)
	tokens, err := issuer.issue(ctx)
	if err != nil || idErr != nil {
		return cmp.Or(idErr, err)
	}
	if err := h.deployAgent(ctx, member, j, v, hubID, tokens); err != nil {
		return err
	}
	if joined != nil && joined.Spec.SyncMode != clusterapi.Pull {
		if err := h.awaitAgent(ctx, j, joined); err != nil {
			return err
		}
	}
	return h.enterPull(ctx, member, j, joined)
}

// deployAgent applies all that an agent has in its member or, with member nil, exports it.
func (h *Hub) deployAgent(ctx context.Context, member *Cluster, j joinRequest, v values, hubID string, tokens credential.Record) (err error) {
	v.Account = v.Name()
	objects := func() []*unstructured.Unstructured {
		return withTokens(append(render(values{}, "namespace.yaml"), inMember(v, hubID)...), tokens)
	}
	if member != nil {
		v.Role, err = j.settleRole(ctx, member, v)
		if err != nil {
			return err
		}
		return member.ApplyAll(ctx, objects())
	}
	v.Role = cmp.Or(j.access.Role, defaultRole)
	if j.opts.Access.Role != "" {
		h.API.Remark("The member is not contacted, so see that it has the ClusterRole %q. If the agent has had another, first delete clusterrolebinding/%s there.",
			v.Role, v.Account)
	}
	return export(j.opts.Agent.Export, objects())
}

// enterPull sets the mode, and takes away the hub's own access.
func (h *Hub) enterPull(ctx context.Context, member *Cluster, j joinRequest, joined *clusterapi.Cluster) error {
	c := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: j.name}}
	if err := h.API.Save(ctx, c, func() error {
		c.Labels = labels.Merge(c.Labels, j.opts.Labels)
		j.access.noteOn(c)
		c.Spec.SyncMode = clusterapi.Pull
		c.Spec.APIEndpoint = ""
		c.Spec.SecretRef = nil
		if j.id != "" {
			c.Spec.ID = j.id
		}
		return nil
	}); err != nil {
		return err
	}
	return h.revokePush(ctx, j.name, joined, member)
}

func (h *Hub) awaitAgent(ctx context.Context, j joinRequest, joined *clusterapi.Cluster) error {
	var listener agent.Listener
	heard := func(ctx context.Context) (bool, error) {
		report, err := listener.Listen(ctx, h.API, timing.Default(), j.name)
		return err == nil && report.ID != "" && report.Trouble == "" && (joined.Spec.ID == "" || joined.Spec.ID == report.ID), nil
	}
	if done, _ := heard(ctx); done {
		return nil
	}
	if j.opts.Agent.Export == nil {
		h.API.Remark("Waiting up to %s for the agent to report.", j.opts.Patience)
		if wait.PollUntilContextTimeout(ctx, timing.LeasePoll, j.opts.Patience, false, heard) == nil {
			return nil
		}
	}
	return fmt.Errorf("%s stays in push mode, as no agent has reported from it; once the pods of %s/%s run there, run this command again",
		j.name, namespace, agent.Name(j.name))
}

// Agents returns the names of the clusters for which the hub has an agent's account.
func (h *Hub) Agents(ctx context.Context) (clusters []string, err error) {
	accounts, err := h.list(ctx, selection{
		corev1.SchemeGroupVersion.WithKind("ServiceAccount"), []client.ListOption{client.InNamespace(namespace), client.MatchingLabels(ownLabels)},
	})
	for _, account := range accounts {
		// A recovery account has a dot.
		if name, ofAgent := strings.CutPrefix(account.Name, agent.Name("")); ofAgent && !strings.Contains(name, ".") {
			clusters = append(clusters, name)
		}
	}
	return clusters, err
}

// leavePull removes the agent once the controller has reached the member itself. If it does not, the agent carries on.
func (h *Hub) leavePull(ctx context.Context, member *Cluster, j joinRequest, was *clusterapi.Cluster) error {
	c, trouble := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: j.name}}, "it has not tried"
	// After an interruption the Cluster says Push already, and only the agent's account tells.
	hasAgent, err := h.API.Find(ctx, &corev1.ServiceAccount{ObjectMeta: Named(agent.Name(j.name))})
	if err != nil {
		return err
	}
	if was == nil || was.Spec.SyncMode != clusterapi.Pull && (!hasAgent || !j.opts.Push) || j.opts.Patience == 0 {
		return h.removeAgent(ctx, j.name, member, was)
	}
	h.API.Remark("Waiting up to %s for the controller to reach the member.", j.opts.Patience)
	err = wait.PollUntilContextTimeout(ctx, timing.ObjectPoll, j.opts.Patience, false, func(ctx context.Context) (bool, error) {
		_, err := h.API.Find(ctx, c)
		ready := meta.FindStatusCondition(c.Status.Conditions, clusterapi.Ready)
		if err != nil || ready == nil || ready.ObservedGeneration != c.Generation { // That is still the agent's word.
			return false, err
		}
		trouble = ready.Message
		if ready.Status == metav1.ConditionTrue {
			return true, nil
		} else if was.Spec.SyncMode != clusterapi.Pull {
			return false, nil // That trouble may be from the interrupted run.
		}
		return false, errors.New(trouble)
	})
	if err == nil {
		return h.removeAgent(ctx, j.name, member, was)
	} else if was.Spec.SyncMode != clusterapi.Pull { // That agent may never have run.
		return fmt.Errorf("the controller has not reached %s, so its agent is not removed: %s; to go back to the agent, run tenure join --pull", j.name, trouble)
	}
	return errors.Join(fmt.Errorf("%s stays in pull mode, as the controller has not reached it: %s", j.name, trouble), h.enterPull(ctx, member, j, nil))
}

// removeAgent removes what this hub has for the cluster's agent, if anything. The member and the Cluster may be nil.
func (h *Hub) removeAgent(ctx context.Context, name string, member *Cluster, was *clusterapi.Cluster) error {
	v := values{Agent: name}
	known, err := h.API.Find(ctx, &corev1.ServiceAccount{ObjectMeta: Named(v.Name())})
	if err != nil {
		return err
	}
	if member != nil {
		if _, own, err := h.isOwnAgent(ctx, member, name, was); err != nil {
			return err
		} else if own {
			if err := member.Remove(ctx, inMember(v, "")); err != nil {
				return err
			}
		}
	} else if known || was != nil && was.Spec.SyncMode == clusterapi.Pull {
		h.API.Remark("The member %s may still run Tenure's agent, which repairs copies until it reaches this hub. To remove it, run there:\n"+
			"  kubectl delete -n %s deployment/%s pdb/%[3]s secret/%[3]s-hub clusterrolebinding/%[3]s serviceaccount/%[3]s\n%s",
			name, namespace, v.Name(), deleteCommand(basics(values{Account: v.Name(), Agent: name})))
	}
	if !known {
		return nil
	}
	// The account goes last, and so tells a run after an interruption.
	if err := h.API.RemoveRenewal(ctx, v.Name()); err != nil {
		return err
	}
	return errors.Join(client.IgnoreNotFound(h.API.Delete(ctx, agent.WorksBinding(name))), h.API.Remove(ctx, render(v, "agent.yaml")))
}
