// Package signed verifies downloads as their publishers offer them: a file of checksums, and a detached
// OpenPGP signature of that file.
package signed

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// ErrUnverified is wrapped by the error for a download that is not what its publisher signed.
var ErrUnverified = errors.New("verification failed")

// An Expiry says what it means for a signature that its key has expired. A revoked key never counts.
type Expiry int

const (
	// MadeInTime takes a signature that was made while the key was valid, since old releases are not signed again.
	MadeInTime Expiry = iota
	// Ignored takes it whenever it was made, as Terraform and OpenTofu do with a provider's. A registry's
	// copy of a key may be older than the publisher's last extension of it.
	Ignored
	// Fatal takes none.
	Fatal
)

// Keys are a publisher's public keys.
type Keys struct{ ring openpgp.EntityList }

// ReadKeys reads armoured keys.
func ReadKeys(armoured ...string) (keys Keys, err error) {
	var errs []error
	for _, block := range armoured {
		ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
		keys.ring, errs = append(keys.ring, ring...), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil && len(keys.ring) == 0 {
		return keys, fmt.Errorf("%w: cannot read the signing key: %w", ErrUnverified, err)
	}
	return keys, nil
}

// ShortIDs returns the last eight digits of each primary key's fingerprint.
func (k Keys) ShortIDs() (ids []string) {
	for _, entity := range k.ring {
		ids = append(ids, entity.PrimaryKey.KeyIdShortString())
	}
	return ids
}

// Verify checks that one of the keys has signed a file of checksums.
func (k Keys) Verify(sums, signature []byte, expiry Expiry) error {
	// openpgp reports expiry only when the signature is right and nothing is revoked.
	made, _, err := openpgp.VerifyDetachedSignature(k.ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
	switch isKeyExpired := errors.Is(err, pgperrors.ErrKeyExpired); {
	case expiry == Ignored && (isKeyExpired || errors.Is(err, pgperrors.ErrSignatureExpired)):
		err = nil
	case expiry == MadeInTime && isKeyExpired:
		err = k.checkDate(made)
	}
	if err != nil {
		return fmt.Errorf("%w: the signature of the checksums: %w", ErrUnverified, err)
	}
	return nil
}

// checkDate compares the dates itself. openpgp, if it were told the signature's time, would reject a key
// that has been extended since, because the extension would lie in the future.
func (k Keys) checkDate(signature *packet.Signature) error {
	if signature.SigExpired(time.Now()) {
		return pgperrors.ErrSignatureExpired
	}
	for _, key := range k.ring.KeysByIdUsage(*signature.IssuerKeyId, packet.KeyFlagSign) {
		primary, _ := key.Entity.PrimarySelfSignature()
		if key.Entity.PrimaryKey.KeyExpired(primary, signature.CreationTime) || key.PublicKey.KeyExpired(key.SelfSignature, signature.CreationTime) {
			return fmt.Errorf("it was made on %s, when the key was not valid; if the key has been extended, update tfrepro",
				signature.CreationTime.UTC().Format(time.DateOnly))
		}
	}
	return nil
}

// Checksum returns the SHA-256 that a file of checksums has for a name, in lower-case hexadecimal.
func Checksum(sums []byte, name string) (string, error) {
	for line := range strings.Lines(string(sums)) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			return strings.ToLower(fields[0]), nil
		}
	}
	return "", fmt.Errorf("%w: %.200q is not among the published checksums", ErrUnverified, name)
}
