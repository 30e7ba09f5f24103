package changelog

import (
	"strings"
	"testing"
)

func TestSettingsOfSecurityAreNeverIgnored(t *testing.T) {
	for want, s := range map[string]Security{
		"needs kafka_sasl":        {Password: "hidden"},
		"must be plain":           {SASL: "gssapi", User: "u", Password: "hidden"},
		"needs kafka_user":        {SASL: "plain", Password: "hidden"},
		"which takes none":        {SASL: "oauthbearer", User: "u", Password: "hidden"},
		"needs either":            {SASL: "scram-sha-256", User: "u"},
		"to be oauthbearer":       {SASL: "plain", User: "u", Password: "hidden", TokenURL: "http://127.0.0.1:1"},
		"give both":               {CertFile: "certificate"},
		"holds no PEM":            {CAFile: "security_test.go"},
		"kafka_password_file: op": {SASL: "plain", User: "u", PasswordFile: "missing"},
	} {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
