//! Reads the database's URL. TLS is required and verified, unless the way there stays on this machine.
//!
//! No complaint quotes the URL, which holds a password.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::{ClientConfig, RootCertStore};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::base::text::bytes_without_bom;
use crate::base::{Authorities, Refusal, refusal};

/// A frozen gateway loses its locks before others give up waiting for them.
const SESSION: &str = "-c idle_in_transaction_session_timeout=10s -c lock_timeout=15s -c jit=off \
    -c default_transaction_isolation=read\\ committed -c plan_cache_mode=force_generic_plan -c enable_seqscan=off \
    -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3";

pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect), Refusal> {
    let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
    if !["postgres://", "postgresql://"].iter().any(|scheme| base.starts_with(scheme)) {
        return Err(refusal!(InvalidArguments, "fleet-bad-url"));
    }
    let mut pairs: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty()).collect();
    let mut take = |key: &str| {
        let last = pairs.extract_if(.., |pair| pair.starts_with(key)).last()?;
        Some(percent_decode_str(&last[key.len()..]).decode_utf8_lossy().into_owned())
    };
    let (mode, authorities) = (take("sslmode="), take("sslrootcert="));
    let mut config: Config = format!("{base}?{}", pairs.join("&"))
        .parse()
        .map_err(|_| refusal!(InvalidArguments, "fleet-bad-url"))?;
    let is_secured = match (mode.as_deref(), stays_here(&config)) {
        (Some("require" | "verify-ca" | "verify-full"), _) | (None | Some("prefer" | "allow"), false) => true,
        (None | Some("disable" | "prefer" | "allow"), true) => false,
        (Some("disable"), false) => return Err(refusal!(InvalidArguments, "fleet-needs-tls")),
        _ => return Err(refusal!(InvalidArguments, "fleet-bad-url")),
    };
    let options = format!("{SESSION} {}", config.get_options().unwrap_or_default());
    config
        .ssl_mode(if is_secured { SslMode::Require } else { SslMode::Disable })
        .options(options)
        .application_name("cedarchest")
        .connect_timeout(Duration::from_secs(2))
        .tcp_user_timeout(Duration::from_secs(5))
        .keepalives_idle(Duration::from_secs(2))
        .keepalives_interval(Duration::from_secs(1))
        // A standby would answer with what is no longer so.
        .target_session_attrs(TargetSessionAttrs::ReadWrite);
    let tls = trusting(is_secured, authorities.filter(|file| file != "system"))
        .map_err(|cause| refusal!(InvalidArguments, "fleet-bad-authority", cause = cause.to_string()))?;
    Ok((config, MakeRustlsConnect::new(tls)))
}

fn stays_here(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// The authorities in `file`, or else the system's.
fn trusting(is_secured: bool, file: Option<String>) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let authorities = match file {
        _ if !is_secured => Authorities::Nobody,
        None => Authorities::System,
        Some(file) => {
            let mut roots = RootCertStore::empty();
            for certificate in CertificateDer::pem_slice_iter(bytes_without_bom(&std::fs::read(file)?)) {
                roots.add(certificate?)?;
            }
            (!roots.is_empty()).then_some(Authorities::Only(roots)).ok_or("it holds no certificate")?
        }
    };
    Ok(authorities.trusted()?)
}

#[test]
fn only_a_database_on_this_machine_is_spoken_to_in_plain() {
    let mode =
        |rest: &str| parse(&format!("postgres://{rest}")).map(|(config, _)| config.get_ssl_mode()).ok();
    for here in ["u@127.0.0.1/d", "u@localhost/d?sslmode=disable", "u@[::1]/d", "u@/d?host=/run/postgresql"] {
        assert_eq!(mode(here), Some(SslMode::Disable), "{here}");
    }
    for away in [
        "u@db.example/d",
        "u@db.example/d?sslmode=prefer",
        "u@localhost/d?hostaddr=192.0.2.1",
        "u@localhost,db.example/d",
        "u@127.0.0.1/d?sslmode=verify-full",
    ] {
        assert_eq!(mode(away), Some(SslMode::Require), "{away}");
    }
    assert_eq!(mode("u@db.example/d?sslmode=disable"), None);
    assert!(!parse("postgres://u:hunter2@h:port/d").err().unwrap().message.contains("hunter2"));
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged};

    proptest! {
        #![proptest_config(cases(100, 5000))]

        #[test]
        fn a_damaged_url_never_speaks_in_plain_to_another_machine_and_is_never_quoted(
            start in prop_oneof![3 => Just("postgres://u:".to_owned()), 1 => damaged("postgres://u:")],
            rest in prop_oneof![
                damaged("@localhost,db.example:5432/d?sslmode=disable"),
                damaged("@127.0.0.1/d?sslmode=prefer&host=db.example"),
                damaged("@[::1]/d?hostaddr=192.0.2.1&sslmode=disable"),
            ],
        ) {
            match parse(&format!("{start}hunter2{rest}")) {
                Err(refusal) => prop_assert!(!refusal.message.contains("hunter2")),
                Ok((config, _)) => {
                    let places = format!("{:?} {:?}", config.get_hosts(), config.get_hostaddrs());
                    let is_away = places.contains(r#"Tcp("db.example")"#) || places.contains("192.0.2.1]");
                    prop_assert!(config.get_ssl_mode() == SslMode::Require || !is_away, "{}", places);
                }
            }
        }
    }
}
