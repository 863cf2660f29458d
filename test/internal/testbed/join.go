package testbed

import (
	"context"
	"fmt"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
)

const (
	// MemberAccount is the ServiceAccount in a member's kube-system as which
	// InstallTenure and InstallKarmada have the hub reach it.
	MemberAccount = "hub"
	// MemberUser is that account in the member's audit log.
	MemberUser = "system:serviceaccount:kube-system:" + MemberAccount
)

const clusterManifest = `
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: %[1]q}
spec:
  syncMode: Push
  apiEndpoint: %[3]q
  secretRef: {namespace: %[2]q, name: %[1]q}
`

// join writes a Cluster, and a Secret of the same name in the given namespace.
func (s *Server) join(ctx context.Context, namespace, name string, member Access) error {
	secret := corev1ac.Secret(name, namespace).WithData(map[string][]byte{"token": []byte(member.Token), "caBundle": member.CA})
	if err := s.apply(ctx, secret); err != nil {
		return err
	}
	return s.Apply(ctx, fmt.Sprintf(clusterManifest, name, namespace, member.URL))
}

// JoinAll joins each member under its own name, as MemberAccount, with its Secret in the given namespace.
func (s *Server) JoinAll(ctx context.Context, namespace string, members ...*Server) error {
	for _, member := range members {
		access, err := member.ClusterAdmin(ctx, MemberAccount)
		if err != nil {
			return err
		}
		if err := s.join(ctx, namespace, member.Name, access); err != nil {
			return err
		}
	}
	return nil
}
