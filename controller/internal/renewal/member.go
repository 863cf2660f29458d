package renewal

import (
	"bytes"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/rules"
)

// rootCAs is the ConfigMap in which a cluster tells its pods whom to trust. During a rotation it has both CAs.
const rootCAs = "kube-root-ca.crt"

// member is one pass over one member.
type member struct {
	credential.Holder
	route  *members.Connection
	secret *corev1.Secret
	writer client.Client
}

// tend does what is due, and returns the record as it is then.
func (r *Renewer) tend(ctx context.Context, cluster *clusterapi.Cluster, secret *corev1.Secret, record credential.Record) (credential.Record, error) {
	t := r.hub.Timing
	doubt := readiness(cluster) == members.ReasonUnauthorized
	if record.Renews() && !record.MustReplace() && !doubt && time.Now().Before(record.Due(t)) {
		return record, nil
	}
	ctx, cancel := context.WithTimeout(ctx, t.Request) // Its end closes the connections.
	defer cancel()
	route, err := members.Connect(ctx, r.hub.Live, cluster, members.Options{Timing: t}, nil)
	if err != nil {
		return record, err
	}
	m := &member{route: route, secret: secret, writer: r.writer}
	m.Holder = credential.Holder{Record: record, Save: m.save, As: func(token string) (kubernetes.Interface, error) {
		return m.client(ctx, token, secret.Data[clusterapi.CABundleKey])
	}}
	if !record.Renews() {
		if err := m.upgrade(ctx, r.hub.Live); err != nil {
			return record, err
		}
	}
	var replaceErr error
	if m.MustReplace() {
		replaceErr = m.Replace(ctx)
	}
	if time.Now().After(m.Due(t)) || doubt && m.IsRefused(ctx) {
		err = m.Renew(ctx)
		if err == nil {
			m.followCA(ctx)
			if err := m.RotateRecovery(ctx); err != nil { // A smaller role may not allow it. The next renewal tries again.
				log.FromContext(ctx).Info("Keeping a recovery token that does not expire", "cause", err.Error())
			}
		}
	}
	return m.Record, errors.Join(replaceErr, err)
}

func (m *member) client(ctx context.Context, token string, caBundle []byte) (kubernetes.Interface, error) {
	conn, err := m.route.With(ctx, token, caBundle)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfigAndClient(conn.Config, conn.HTTP)
}

func (m *member) save(ctx context.Context, record credential.Record) error {
	return m.patch(ctx, record.Write)
}

// patch fails if the Secret has changed since it was read, as when tenure join has run.
func (m *member) patch(ctx context.Context, change func(*corev1.Secret)) error {
	secret := m.secret.DeepCopy()
	change(secret)
	if err := m.writer.Patch(ctx, secret, client.MergeFromWithOptions(m.secret, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	m.secret = secret
	return nil
}

// upgrade does for a member that an earlier release has joined what tenure join would. That release's token is cluster-admin's.
func (m *member) upgrade(ctx context.Context, hub client.Reader) error {
	record, err := install.MakeRenewable(ctx, hub, m.route.Config, m.Record)
	if err != nil {
		return err
	}
	m.Record = record
	return m.save(ctx, record)
}

// followCA takes the CAs that the member publishes, over a connection that the old ones vouch for.
// A failure leaves those, and the next renewal tries again.
func (m *member) followCA(ctx context.Context) {
	known := m.secret.Data[clusterapi.CABundleKey]
	if len(known) == 0 || m.route.Config.Insecure || members.IsPlain(m.route.Config.Host) {
		return
	}
	published, err := m.publishedCAs(ctx, known)
	if apierrors.IsNotFound(err) || err == nil && (len(published) == 0 || bytes.Equal(published, known)) {
		return
	}
	if err == nil {
		// They must vouch for the address too. It may be a gateway's, with a CA of its own.
		_, err = m.publishedCAs(ctx, published)
	}
	if err == nil {
		err = m.patch(ctx, func(secret *corev1.Secret) { secret.Data[clusterapi.CABundleKey] = published })
	}
	if err != nil {
		log.FromContext(ctx).Info("Keeping the member's CA", "cause", err.Error())
		return
	}
	log.FromContext(ctx).Info("Took the CAs that the member publishes")
}

func (m *member) publishedCAs(ctx context.Context, trusting []byte) ([]byte, error) {
	api, err := m.client(ctx, m.Token, trusting)
	if err != nil {
		return nil, err
	}
	published, err := api.CoreV1().ConfigMaps(rules.Namespace).Get(ctx, rootCAs, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return []byte(published.Data[corev1.ServiceAccountRootCAKey]), nil
}
