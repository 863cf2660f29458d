package install

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

const (
	defaultRole = "cluster-admin"
	// accessAnnotation has, on a Cluster, the Access that was asked for. So a later join, in either mode, grants no more.
	accessAnnotation = "tenure.dev/access"
)

// Access limits what a member hands over. What is not set stays as it is.
type Access struct {
	// Role is the ClusterRole that Tenure has in the member.
	Role string `json:"role,omitempty"`
	Lifetimes
}

// noteOn records it on a Cluster.
func (a Access) noteOn(c *clusterapi.Cluster) {
	if a != (Access{}) {
		text, _ := json.Marshal(a) // These types cannot fail.
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, accessAnnotation, string(text))
	}
}

// settleAccess fills in what was asked for before, and checks the result. The member and the Cluster may be nil.
func (j *joinRequest) settleAccess(ctx context.Context, member *Cluster, joined *clusterapi.Cluster) error {
	var before Access
	if text := cmp.Or(joined, &clusterapi.Cluster{}).Annotations[accessAnnotation]; text != "" {
		if err := json.Unmarshal([]byte(text), &before); err != nil {
			return fmt.Errorf("the annotation %s of the cluster %s is damaged; remove it, and give --role and the lifetimes again: %w", accessAnnotation, j.name, err)
		}
	}
	asked := j.opts.Access
	j.access = Access{cmp.Or(asked.Role, before.Role), Lifetimes{cmp.Or(asked.Token, before.Token), cmp.Or(asked.Recovery, before.Recovery)}}
	if _, err := j.access.over(credential.Record{}); err != nil || j.access.Role == "" || member == nil {
		return err
	}
	found, err := member.Find(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: j.access.Role}})
	if !found && err == nil {
		return fmt.Errorf("the member has no ClusterRole %q; create it, or name another with --role", j.access.Role)
	}
	return err
}

// basics are what an account needs beside its role.
func basics(v values) []*unstructured.Unstructured {
	if v.Role == defaultRole {
		return nil
	}
	return render(v, "basics.yaml")
}

// settleRole returns the role that an account is to have, and clears the way for it: a binding's role cannot be changed.
// Without --role, that of a binding which is there stays.
func (j joinRequest) settleRole(ctx context.Context, member *Cluster, v values) (string, error) {
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: v.Account}}
	found, err := member.Find(ctx, binding)
	if err != nil {
		return "", err
	}
	role := cmp.Or(j.opts.Access.Role, binding.RoleRef.Name, j.access.Role, defaultRole)
	if found && role != binding.RoleRef.Name {
		if err := member.Delete(ctx, binding); err != nil {
			return "", member.Failed(binding, err)
		}
		member.Report(binding, "deleted")
	}
	if role == defaultRole {
		err = member.Remove(ctx, render(v, "basics.yaml"))
	}
	return role, err
}
