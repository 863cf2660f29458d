package credential

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// keeper renews this process's own token for the hub. Its record is in a Secret of the cluster that runs the pod, which
// can be read while the hub refuses it. Each replica has a keeper: the first to find the token due renews it, and the others take that one.
type keeper struct {
	Holder
	bearer  *Bearer
	account string
	timing  *timing.Timing
	started time.Time

	secrets corev1client.SecretInterface
	name    string
	secret  *corev1.Secret // as last read or written
	// unsaved is set while the Secret is behind. Renewal goes on while its cluster is down.
	unsaved bool
}

// Keep renews the token of a config for the hub until ctx ends, in the named Secret of the cluster home. The Bearer
// always has the present token. Keep returns after a first attempt, so that a process with an expired token starts with a new one.
func Keep(ctx context.Context, hub, home *rest.Config, secret string, t *timing.Timing) (*Bearer, error) {
	home = rest.CopyConfig(home)
	home.UserAgent = model.FieldManager
	home.Timeout = t.AgentRequest
	api, err := corev1client.NewForConfig(home)
	if err != nil {
		return nil, err
	}
	k := &keeper{
		bearer: NewBearer(hub.BearerToken), account: ClaimsOf(hub.BearerToken).Account(), timing: t, started: time.Now(),
		secrets: api.Secrets(rules.Namespace), name: secret, secret: &corev1.Secret{},
	}
	k.Holder = Holder{Save: k.save, As: func(token string) (kubernetes.Interface, error) {
		config := rest.AnonymousClientConfig(hub)
		config.BearerToken = token
		config.UserAgent = model.FieldManager
		config.Timeout = t.Request
		return kubernetes.NewForConfig(config)
	}}
	refusals := make(chan struct{}, 1)
	k.bearer.refused = func() {
		select {
		case refusals <- struct{}{}:
		default:
		}
	}
	first, cancel := context.WithTimeout(ctx, t.AgentStart) // A pod that does not serve its probes is restarted.
	defer cancel()
	go k.run(ctx, k.pass(first, true), refusals)
	return k.bearer, nil
}

func (k *keeper) run(ctx context.Context, err error, refusals <-chan struct{}) {
	for failures := 0; ctx.Err() == nil; {
		least, next := k.timing.ProbeGap, k.timing.Resync
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot renew the token for the hub")
			least = max(least, k.timing.Retry.After(failures))
			next = least
			failures++
		} else {
			failures = 0
			next = min(next, k.untilWork())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(least):
		}
		select {
		case <-ctx.Done():
			return
		case <-refusals:
			err = k.pass(ctx, true)
		case <-time.After(next - least):
			err = k.pass(ctx, err != nil)
		}
	}
}

func (k *keeper) untilWork() time.Duration {
	switch {
	case !k.Renews():
		return k.timing.Resync
	case k.MustReplace():
		return min(time.Until(k.Due(k.timing)), k.timing.ReplaceToken-time.Since(k.started))
	}
	return time.Until(k.Due(k.timing))
}

// pass does what is due. With doubt, it also asks the hub whether the token works.
func (k *keeper) pass(ctx context.Context, doubt bool) error {
	readErr := k.read(ctx)
	if !k.Renews() {
		return readErr
	}
	var replaceErr, renewErr error
	refused := doubt && k.IsRefused(ctx)
	// Pods of the earlier release get time to go, unless the account has gone already.
	if k.MustReplace() && (refused || time.Since(k.started) >= k.timing.ReplaceToken) {
		replaceErr = k.Replace(ctx)
		refused = refused && replaceErr != nil
	}
	if refused || time.Now().After(k.Due(k.timing)) {
		renewErr = k.Renew(ctx)
	} else if k.unsaved {
		renewErr = k.save(ctx, k.Record)
	}
	return errors.Join(readErr, replaceErr, renewErr)
}

// read takes the Secret's record if somebody else has written it, and it is not out of date.
func (k *keeper) read(ctx context.Context) error {
	secret, err := k.secrets.Get(ctx, k.name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the tokens: %w", err)
	}
	if secret.ResourceVersion == k.secret.ResourceVersion {
		return nil
	}
	record, err := Read(secret)
	if err != nil {
		return err
	}
	if ClaimsOf(record.Token).Account() != k.account {
		return fmt.Errorf("the Secret %s/%s has no token of the account %s", rules.Namespace, k.name, k.account)
	}
	k.secret = secret
	// A restore or a GitOps tool can put back tokens that have expired. They must not displace those that work.
	k.unsaved = k.Renews() && record.Renews() && ClaimsOf(record.Token).Issued.Before(ClaimsOf(k.Token).Issued) && !k.IsRefused(ctx)
	if k.unsaved {
		k.Lifetime = record.Lifetime
		k.RecoveryLifetime = record.RecoveryLifetime
		return nil
	}
	k.Record = record
	k.bearer.Set(record.Token)
	return nil
}

func (k *keeper) save(ctx context.Context, record Record) error {
	k.bearer.Set(record.Token)
	k.unsaved = true
	secret := k.secret.DeepCopy()
	record.Write(secret)
	secret, err := k.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) {
		return nil // Another replica has renewed too. The next pass keeps the later tokens.
	} else if err != nil {
		return err
	}
	k.secret = secret
	k.unsaved = false
	return nil
}
