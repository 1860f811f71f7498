//! Turns a container's spec into a process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::FutureExt;
use futures::future::{BoxFuture, select};
use serde_json::{Value, json};
use tokio::process::Command;
use upgauge_api::Resource;
use upgauge_api::resource::{CONFIG_MAP, SECRET, SERVICE_ACCOUNT};
use upgauge_kube::object::{items, text};
use upgauge_model::recording::Event;

use super::Kubelet;
use crate::error::{Error, io, write};
use crate::isolation;
use crate::local::pki;
use crate::mutex::lock;
use crate::process::Process;
use crate::setup::Image;

/// Longer than any case, or any cluster that was kept.
const TOKEN_SECONDS: u64 = 30 * 24 * 3600;

type Env = BTreeMap<String, String>;

struct Launch<'a> {
    kubelet: &'a Kubelet,
    pod: &'a Value,
    container: &'a Value,
    dir: PathBuf,
}

pub async fn start(
    kubelet: &Kubelet,
    pod: &Value,
    container: &Value,
    image: &Image,
    restarts: u64,
) -> Result<Arc<Process>, Error> {
    let uid = text(pod, "/metadata/uid");
    let launch = Launch { kubelet, pod, container, dir: kubelet.dir.join("pods").join(uid) };
    launch.fill_volumes().await?;
    let mut env = launch.environment().await?;
    // The first word of `command` is the program's path in the image, which the mapping replaces.
    let words = items(container, "/command").iter().skip(1).chain(items(container, "/args"));
    let mut args: Vec<String> = words.filter_map(Value::as_str).map(|word| expand(word, &env)).collect();
    let overrides = &image.mapping.overrides;
    for (flag, value) in &overrides.flags {
        set_flag(&mut args, flag, value.as_deref().map(|value| launch.fill(value)).transpose()?);
    }
    for (name, value) in &overrides.env {
        env.insert(name.clone(), launch.fill(value)?);
    }
    let (mut command, relays) = match overrides.isolated {
        true => launch.enclose(&image.program).await.map(|(command, relays)| (command, Some(relays)))?,
        false => (Command::new(&image.program), None),
    };
    command.args(&image.leading_args).args(args).env_clear().envs(env).current_dir(&launch.dir);
    let log = kubelet.log_path(pod, text(container, "/name"), restarts);
    let process = Arc::new(Process::start(command, &log)?);
    if let Some(relays) = relays {
        tokio::spawn(select(relays, process.exited().boxed()).map(drop));
    }
    lock(&kubelet.processes).entry(uid.to_owned()).or_default().push(process.clone());
    (kubelet.sink)(Event::Component(image.component.clone()));
    (kubelet.sink)(Event::Override {
        pod: format!("{}/{}", launch.namespace(), text(pod, "/metadata/name")),
        image: text(container, "/image").to_owned(),
        flags: overrides.flags.clone(),
        env: overrides.env.clone(),
    });
    Ok(process)
}

impl Launch<'_> {
    fn namespace(&self) -> &str {
        text(self.pod, "/metadata/namespace")
    }

    async fn enclose(&self, program: &Path) -> Result<(Command, BoxFuture<'static, ()>), Error> {
        let declared = items(self.container, "/ports").iter().filter(|port| port["protocol"] == "TCP");
        let mut ports: Vec<(u16, u16)> = Vec::new();
        for own in declared.filter_map(|port| u16::try_from(port["containerPort"].as_u64()?).ok()) {
            ports.push((own, self.kubelet.network.assign_port(self.pod, &own.to_string())?));
        }
        let api_server = self.kubelet.server.rsplit(':').next().and_then(|port| port.parse().ok());
        let enclosed = isolation::enclose(&self.dir, api_server.unwrap_or_default(), &ports).await;
        let (mut command, relays) = enclosed.map_err(io("give the program a network of its own"))?;
        command.arg(program);
        Ok((command, relays))
    }

    fn kubeconfig(&self) -> PathBuf {
        self.dir.join(format!("{}.kubeconfig", text(self.container, "/name")))
    }

    async fn environment(&self) -> Result<Env, Error> {
        let home = self.dir.to_string_lossy().into_owned();
        let mut env = Env::from([
            ("HOME".to_owned(), home.clone()),
            ("TMPDIR".to_owned(), home),
            ("HOSTNAME".to_owned(), text(self.pod, "/metadata/name").to_owned()),
        ]);
        for source in items(self.container, "/envFrom") {
            let mut data = self.data(&CONFIG_MAP, &source["configMapRef"], "/name").await?;
            data.extend(self.data(&SECRET, &source["secretRef"], "/name").await?);
            let prefix = text(source, "/prefix");
            env.extend(data.iter().map(|(name, value)| {
                (format!("{prefix}{name}"), String::from_utf8_lossy(value).into_owned())
            }));
        }
        for variable in items(self.container, "/env") {
            let value = match variable.get("valueFrom") {
                None => Some(expand(text(variable, "/value"), &env)),
                Some(source) => self.value_from(source).await?,
            };
            env.extend(value.map(|value| (text(variable, "/name").to_owned(), value)));
        }
        // This comes last: with any other value, a controller could find its way to another cluster.
        env.insert("KUBECONFIG".to_owned(), self.write_kubeconfig().await?.to_string_lossy().into_owned());
        Ok(env)
    }

    /// A process has no resource limits, so a variable that would state one is left unset.
    async fn value_from(&self, source: &Value) -> Result<Option<String>, Error> {
        for (resource, reference) in
            [(&CONFIG_MAP, &source["configMapKeyRef"]), (&SECRET, &source["secretKeyRef"])]
        {
            if let Some(value) = self.data(resource, reference, "/name").await?.get(text(reference, "/key")) {
                return Ok(Some(String::from_utf8_lossy(value).into_owned()));
            }
        }
        Ok(source["fieldRef"]["fieldPath"].as_str().map(|path| match path {
            "status.podIP" | "status.hostIP" => "127.0.0.1".to_owned(),
            _ => {
                let (path, key) =
                    path.split_once("['").map_or((path, None), |(path, key)| (path, key.strip_suffix("']")));
                let field = path.split('.').chain(key).fold(self.pod, |object, name| &object[name]);
                field.as_str().unwrap_or_default().to_owned()
            }
        }))
    }

    /// The entries of the ConfigMap or Secret that `reference` names, if it is a reference at all.
    async fn data(
        &self,
        resource: &Resource,
        reference: &Value,
        name: &str,
    ) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        let name = text(reference, name);
        if name.is_empty() {
            return Ok(BTreeMap::new());
        }
        let object = match self.kubelet.client.get(resource, self.namespace(), name).await? {
            Some(object) => object,
            None if reference["optional"] == true => Value::Null,
            None => return Err(Error::Other(format!("{} {name:?} not found", resource.kind))),
        };
        let entries = object["data"].as_object().into_iter().flatten().map(|(key, value)| {
            let value = value.as_str().unwrap_or_default();
            (
                key.clone(),
                if *resource == SECRET {
                    BASE64_STANDARD.decode(value).unwrap_or_default()
                } else {
                    value.into()
                },
            )
        });
        Ok(entries.collect())
    }

    async fn write_kubeconfig(&self) -> Result<PathBuf, Error> {
        let account = json!({"metadata": {"namespace": self.namespace(), "name": self.pod["spec"]["serviceAccountName"]}});
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": TOKEN_SECONDS}});
        let answer = self.kubelet.client.post(&SERVICE_ACCOUNT, &account, "token", &request).await?;
        let credentials = json!({"token": answer["status"]["token"]});
        let path = self.kubeconfig();
        write(
            &path,
            pki::kubeconfig(&self.kubelet.server, &self.kubelet.authority, self.namespace(), &credentials),
        )?;
        Ok(path)
    }

    /// Every volume is a folder of the pod's own. Those of a ConfigMap or a Secret hold its entries.
    async fn fill_volumes(&self) -> Result<(), Error> {
        for volume in items(self.pod, "/spec/volumes") {
            let dir = self.dir.join("volumes").join(text(volume, "/name"));
            std::fs::create_dir_all(&dir).map_err(io(format!("create {}", dir.display())))?;
            let mut files = self.data(&CONFIG_MAP, &volume["configMap"], "/name").await?;
            files.extend(self.data(&SECRET, &volume["secret"], "/secretName").await?);
            files.iter().try_for_each(|(name, content)| write(&dir.join(name), content))?;
        }
        Ok(())
    }

    /// Replaces the placeholders of an override.
    fn fill(&self, template: &str) -> Result<String, Error> {
        let mut filled = String::new();
        let mut rest = template;
        while let Some((before, (inside, after))) =
            rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            filled += before;
            filled += &match inside.split_once(':') {
                Some(("port", port)) => self.kubelet.network.assign_port(self.pod, port)?.to_string(),
                Some(("volume", path)) => self.volume(Path::new(path))?,
                Some(("service", service)) => self.service(service)?,
                Some(("file", "kubeconfig")) => self.kubeconfig().to_string_lossy().into_owned(),
                _ => format!("{{{inside}}}"),
            };
            rest = after;
        }
        Ok(filled + rest)
    }

    fn volume(&self, path: &Path) -> Result<String, Error> {
        let mount = items(self.container, "/volumeMounts")
            .iter()
            .find(|mount| Path::new(text(mount, "/mountPath")) == path);
        let mount = mount
            .ok_or_else(|| Error::Other(format!("the container mounts no volume at {}", path.display())))?;
        Ok(self.dir.join("volumes").join(text(mount, "/name")).to_string_lossy().into_owned())
    }

    fn service(&self, reference: &str) -> Result<String, Error> {
        let parse = || {
            let (namespace, (name, port)) = reference
                .split_once('/')
                .and_then(|(namespace, rest)| Some((namespace, rest.split_once(':')?)))?;
            Some(((namespace.to_owned(), name.to_owned()), port.parse().ok()?))
        };
        let (service, port) =
            parse().ok_or_else(|| Error::Other(format!("{reference:?} is not NAMESPACE/NAME:PORT")))?;
        Ok(format!("127.0.0.1:{}", self.kubelet.network.forward(service, port)?))
    }
}

/// Kubernetes's `$(NAME)`. An unknown name stays as it is, and `$$` is a dollar.
fn expand(word: &str, env: &Env) -> String {
    let expand_part = |part: &str| {
        let mut pieces = part.split("$(");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, piece| {
            match piece.split_once(')').and_then(|(name, rest)| Some((env.get(name)?, rest))) {
                Some((value, rest)) => done + value + rest,
                None => done + "$(" + piece,
            }
        })
    };
    word.split("$$").map(expand_part).collect::<Vec<_>>().join("$")
}

/// Removes the flag, spelt `FLAG`, `FLAG=VALUE` or `FLAG VALUE`, and adds it again if there is a value.
fn set_flag(args: &mut Vec<String>, flag: &str, value: Option<String>) {
    let mut follows_flag = false;
    args.retain(|arg| {
        let is_its_value = std::mem::replace(&mut follows_flag, arg == flag) && !arg.starts_with('-');
        !is_its_value && arg.split('=').next() != Some(flag)
    });
    args.extend(value.map(|value| format!("{flag}={value}")));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_kubernetes() {
        let env = Env::from([("NS".into(), "flux".into())]);
        assert_eq!(expand("a.$(NS).$(OTHER).$$(NS).$(", &env), "a.flux.$(OTHER).$(NS).$(");
    }

    #[test]
    fn an_override_replaces_every_spelling_of_its_flag() {
        let mut args = ["--addr", ":80", "--elect", "--addr=:81", "--address=x"].map(String::from).to_vec();
        set_flag(&mut args, "--addr", Some("127.0.0.1:1".into()));
        set_flag(&mut args, "--elect", None);
        assert_eq!(args, ["--address=x", "--addr=127.0.0.1:1"]);
    }
}
