package signed_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tfrepro/tfrepro/internal/signed"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

// Each key was made ten days ago. The days of a case count from then.
func TestVerify(t *testing.T) {
	const day = 24 * 60 * 60
	sums, start := []byte("00  a.zip\n"), time.Now().Add(-10*day*time.Second)
	on := func(n int) *packet.Config {
		return &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return start.AddDate(0, 0, n) }}
	}
	// The key gets its end after the signing, which openpgp would refuse otherwise. As HashiCorp's, it is signed anew for that.
	endPrimary := func(key *openpgp.Entity) error {
		id := key.PrimaryIdentity()
		id.SelfSignature.KeyLifetimeSecs, id.SelfSignature.CreationTime = new(uint32(5*day)), on(4).Now()
		return id.SelfSignature.SignUserId(id.Name, key.PrimaryKey, key.PrivateKey, on(4))
	}
	endSubkey := func(key *openpgp.Entity) error {
		sub := key.Subkeys[1]
		sub.Sig.KeyLifetimeSecs = new(uint32(5 * day))
		return sub.Sig.SignKey(sub.PublicKey, key.PrivateKey, on(0))
	}
	revoke := func(key *openpgp.Entity) error {
		return errors.Join(endPrimary(key), key.RevokeKey(packet.KeyRetired, "", on(4)))
	}
	revokeSubkey := func(key *openpgp.Entity) error {
		return errors.Join(endSubkey(key), key.RevokeSubkey(&key.Subkeys[1], packet.KeySuperseded, "", on(4)))
	}
	for name, c := range map[string]struct {
		bySubkey bool
		day      int
		then     func(*openpgp.Entity) error
		// want is for MadeInTime, Ignored and Fatal.
		want [3]bool
	}{
		"a valid key":             {false, 1, func(*openpgp.Entity) error { return nil }, [3]bool{true, true, true}},
		"before the end":          {false, 1, endPrimary, [3]bool{true, true, false}},
		"after the end":           {false, 6, endPrimary, [3]bool{false, true, false}},
		"before the subkey's end": {true, 1, endSubkey, [3]bool{true, true, false}},
		"after the subkey's end":  {true, 6, endSubkey, [3]bool{false, true, false}},
		"after the primary's end": {true, 6, endPrimary, [3]bool{false, true, false}},
		"revoked since":           {false, 1, revoke, [3]bool{}},
		"subkey revoked since":    {true, 1, revokeSubkey, [3]bool{}},
	} {
		key := sites.NewKey(t, on(0))
		var signature bytes.Buffer
		var err error
		if c.bySubkey {
			err = key.AddSigningSubkey(on(0))
		}
		if err := errors.Join(err, openpgp.DetachSign(&signature, key, bytes.NewReader(sums), on(c.day)), c.then(key)); err != nil {
			t.Fatal(name, err)
		}
		keys, err := signed.ReadKeys(sites.Armoured(t, key))
		if err != nil {
			t.Fatal(name, err)
		}
		for expiry, want := range c.want {
			if err := keys.Verify(sums, signature.Bytes(), signed.Expiry(expiry)); (err == nil) != want {
				t.Errorf("%s, with the expiry %d: %v", name, expiry, err)
			}
			if err := keys.Verify([]byte("11  a.zip\n"), signature.Bytes(), signed.Expiry(expiry)); !errors.Is(err, signed.ErrUnverified) {
				t.Errorf("%s, with the expiry %d and other checksums: %v", name, expiry, err)
			}
		}
	}
}
