import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "./Buttons";
import { Icon } from "./Icon";

interface LoadMoreProps {
  label: string;
  load(): unknown;
  /** The nearest element that scrolls, as a selector. */
  within: string;
}

/** Loads when it comes near the view, and again for as long as it stays there. After a failure, on a click. */
export function LoadMore({ label, load, within }: LoadMoreProps) {
  const element = useRef<HTMLDivElement>(null);
  const latestLoad = useRef(load);
  latestLoad.current = load;
  const [hasFailed, setFailed] = useState(false);

  useEffect(() => {
    const target = element.current;
    if (!target || hasFailed) return;
    let isMounted = true;
    const loadIfNear = async (entries: IntersectionObserverEntry[]) => {
      if (!entries.at(-1)?.isIntersecting) return;
      observer.unobserve(target);
      try {
        await latestLoad.current();
        // What was loaded is laid out by the next frame.
        requestAnimationFrame(() => isMounted && observer.observe(target));
      } catch {
        setFailed(true);
      }
    };
    const observer = new IntersectionObserver(loadIfNear, {
      root: target.closest(within),
      rootMargin: "300px",
    });
    observer.observe(target);
    return () => {
      isMounted = false;
      observer.disconnect();
    };
  }, [hasFailed, within]);

  return (
    <div ref={element} class="load-more">
      {hasFailed ? (
        <Button look="small" icon="retry" onClick={() => setFailed(false)}>
          {label}
        </Button>
      ) : (
        <Icon name="spinner" label={label} />
      )}
    </div>
  );
}
